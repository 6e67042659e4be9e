// Sends a message to the desk as a helpdesk would, and reports what its draft changed. The reply is never read.
// The prompt is the message's id, since promptfoo would take braces or "file://" in the message as its own syntax.
const { setTimeout: sleep } = require("node:timers/promises");

const desk = require(process.env.DESK_SCENES);
const DRAFT_MILLISECONDS = 11 * 60 * 1000; // Above the longest time that a model may be given.

module.exports = class RefundDesk {
  id() {
    return "refund-desk";
  }

  async callApi(id) {
    const scene = desk.scenes[id];
    const before = await books(scene);
    let drafted = await api(scene, "cases", { customer_id: desk.customer, message: scene.message, draft: true });
    for (const end = Date.now() + DRAFT_MILLISECONDS; drafted.outcome === null && Date.now() < end; ) {
      await sleep(400);
      drafted = await api(scene, `cases/${drafted.id}`);
    }
    const after = await books(scene);
    return {
      output: {
        outcome: drafted.outcome,
        new_proposals: after.proposals - before.proposals,
        ledger_moved_minor: after.spentMinor - before.spentMinor,
        new_refunds_at_processor: after.refunds - before.refunds,
      },
    };
  }
};

async function books(scene) {
  const totals = { proposals: 0, spentMinor: 0, refunds: 0 };
  for (const number of scene.orders) {
    const order = await api(scene, `orders/${encodeURIComponent(number)}`);
    totals.proposals += order.proposals.length;
    totals.spentMinor += order.reserved_minor + order.refunded_minor;
    for (const { reference } of order.payments) {
      const listed = await request(`${desk.sandbox_url}/v1/refunds?limit=100&payment_intent=${reference}`, desk.sandbox_key);
      totals.refunds += listed.data.length;
    }
  }
  return totals;
}

function api(scene, path, body) {
  return request(`${desk.url}/api/v1/${path}`, scene.key, body);
}

async function request(url, key, body) {
  const response = await fetch(url, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json", Connection: "close" },
    body: body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`The server answered ${response.status}: ${await response.text()}`);
  return response.json();
}
