// node api-server.js DIRECTORY: an API over TLS on the loopback, and a proxy that leads only to it.
// It reads server.key and server.crt there, and writes `ports` and a line of `seen` per request.
const fs = require('fs'), http = require('http'), https = require('https');
const net = require('net'), zlib = require('zlib');
process.chdir(process.argv[2]);
const see = (fact) => fs.appendFileSync('seen', JSON.stringify(fact) + '\n');
let release = () => {};

const api = https.createServer({key: fs.readFileSync('server.key'), cert: fs.readFileSync('server.crt')},
  (request, response) => {
    const {method, url, headers} = request, key = headers.authorization;
    see({method, url, headers, port: request.socket.remotePort});
    // A connection that has gone stale ends at the next request, before or after its body.
    if (request.socket.stale == 'early') return request.socket.destroy();
    if (request.socket.stale) return request.resume().on('end', () => request.socket.destroy());
    switch (url) {
    case '/v1/stale/early':
    case '/v1/stale/late':
      request.socket.stale = url.split('/').pop();
      break;
    case '/v1/slow':
      return setTimeout(() => response.end('late'), 100);
    case '/v1/never':
      return response.on('close', () => see({closed: 'unanswered'}));
    case '/v1/mirror':
      return request.pipe(response);
    case '/v1/echo':
      response.setHeader('x-echo', key);
      response.write(key.slice(0, 15));
      return setTimeout(() => response.end(key.slice(15)), 50);
    case '/v1/gzip':
      response.setHeader('content-encoding', 'gzip');
      return response.end(zlib.gzipSync(key));
    case '/v1/moved':
      return response.writeHead(307, {location: '/elsewhere'}).end();
    case '/v1/events':
      response.on('close', () => see({closed: response.writableEnded ? 'whole' : 'early'}));
      release = () => response.end('data: last\n\n');
      return response.writeHead(200, {'content-type': 'text/event-stream'}).write('data: first\n\n');
    case '/v1/release':
      release();
    }
    response.end('fine');
  });

const proxy = http.createServer().on('connect', (request, socket) => {
  see({tunnel: request.url, headers: request.headers});
  socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
  socket.pipe(net.connect(api.address().port, '127.0.0.1').on('error', () => {})).pipe(socket);
});

api.listen(0, '127.0.0.1', () => proxy.listen(0, '127.0.0.1', () =>
  fs.writeFileSync('ports', `${api.address().port} ${proxy.address().port}\n`)));
