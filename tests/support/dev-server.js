// A dev server that behaves as the usual ones do: it answers only to its own name, its page has absolute paths, and it
// tells the page over a WebSocket when `note.txt` changes.

const { createHash } = require("node:crypto");
const { readFileSync, watchFile } = require("node:fs");

const port = Number(process.argv[2]);
const page = '<title>The app</title><p></p><script type="module" src="/@client.js"></script>';
const client = `new WebSocket(location.origin.replace("http", "ws")).onmessage = ({ data }) => {
  document.querySelector("p").textContent = data;
};`;
const isLocal = ({ host, origin }) => host === `localhost:${port}` && (!origin || origin === `http://${host}`);

const server = require("node:http").createServer(({ url, headers }, response) => {
  if (!isLocal(headers)) return response.writeHead(403).end();
  if (url === "/moved") return response.writeHead(302, { location: `http://localhost:${port}/?moved` }).end();
  if (url === "/cookies") return response.setHeader("set-cookie", ["own=1", "kongming1=x"]).end(headers.cookie ?? "");
  if (url === "/@client.js") return response.setHeader("content-type", "text/javascript").end(client);
  response.setHeader("content-type", "text/html").end(page);
});

server.on("upgrade", ({ headers }, socket) => {
  if (!isLocal(headers)) return socket.destroy();
  const key = `${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
  const accept = createHash("sha1").update(key).digest("base64");
  socket.on("error", () => {});
  socket.write(`HTTP/1.1 101 OK\r\nupgrade: websocket\r\nconnection: upgrade\r\nsec-websocket-accept: ${accept}\r\n\r\n`);
  const send = () => {
    const note = readFileSync("note.txt");
    socket.write(Buffer.concat([Buffer.from([0x81, note.length]), note]));
  };
  send();
  watchFile("note.txt", { interval: 50 }, send);
});

server.listen(port, "localhost");
