// A TCP proxy on loopback that makes a database seem far away. Usage: node link.js CONTROL_PORT PORT DATABASE_PORT
// POST /control {latency} sets the milliseconds added to a round trip, and zeroes GET /state's count of requests.
const http = require('http'), net = require('net');
const [controlPort, port, databasePort] = process.argv.slice(2).map(Number);
let latency = 0, requests = 0;

net.createServer({ noDelay: true }, near => {
  const far = net.connect({ port: databasePort, host: '127.0.0.1', noDelay: true });
  near.on('data', bytes => {
    requests++;
    latency ? setTimeout(() => far.write(bytes), latency) : far.write(bytes);
  });
  far.pipe(near);
  for (const [one, other] of [[near, far], [far, near]]) one.on('error', () => {}).on('close', () => other.destroy());
}).listen(port, '127.0.0.1');

http.createServer((request, response) => {
  const parts = [];
  request.on('data', part => parts.push(part)).on('end', () => {
    if (request.method === 'POST') [latency, requests] = [JSON.parse(Buffer.concat(parts)).latency, 0];
    response.end(JSON.stringify({ requests }));
  });
}).listen(controlPort, '127.0.0.1');
