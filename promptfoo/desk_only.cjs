// With its telemetry off, promptfoo still reports that it is off. Loaded first, this refuses every connection but those
// to the throwaway desk and its sandbox, before any name is looked up.
const net = require("node:net");

const allowed = process.env.DESK_PORTS.split(",").map((port) => `127.0.0.1:${port}`);
const connect = net.Socket.prototype.connect;

net.Socket.prototype.connect = function (...given) {
  const [first, second] = Array.isArray(given[0]) ? given[0] : given;
  const { host, port } = typeof first === "object" ? first : { host: second, port: first };
  if (allowed.includes(`${host}:${port}`)) return connect.apply(this, given);
  this.connecting = true;
  setImmediate(() => this.destroy(new Error(`Only the throwaway desk may be reached, not ${host}:${port}.`)));
  return this;
};
