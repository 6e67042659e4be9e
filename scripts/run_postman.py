"""Runs the Postman collection with Newman against a throwaway desk: python -m scripts.run_postman [COLLECTION]"""

import json
import sys

from refunds.local.desk import LocalDesk
from refunds.sandbox.client import SandboxClient
from scripts import node_tools

NEWMAN_VERSION = "6.2.2"
COLLECTION = node_tools.ROOT / "postman" / "refund-desk.postman_collection.json"


def main(collection: str = str(COLLECTION)) -> int:
    newman = node_tools.installed("newman", NEWMAN_VERSION)
    # At the production pace, and with the sandbox's own webhooks off, only the collection's can bring the desk news.
    with LocalDesk.throwaway(seed=["--empty"], pace="production", report=print) as desk:
        SandboxClient(desk.sandbox_url, desk.sandbox_api_key).set_webhook(None)
        values = [{"key": name, "value": value} for name, value in desk.details.items() if isinstance(value, str)]
        environment = desk.folder / "postman-environment.json"
        environment.write_text(json.dumps({"values": values}))
        arguments = ["run", collection, "--environment", str(environment), "--timeout-request", "60000"]
        return node_tools.run(newman, "newman", arguments, {"HOME": str(desk.folder)})


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
