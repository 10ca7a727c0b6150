// The official SDK as a server that speaks only the modern protocol: `stdio` or `http`.
const { McpServer, createMcpHandler, fromJsonSchema } = require('@modelcontextprotocol/server');
const { serveStdio } = require('@modelcontextprotocol/server/stdio');
const { toNodeHandler } = require('@modelcontextprotocol/node');

function factory() {
  const server = new McpServer({ name: 'modern', version: '1' });
  const properties = { message: { type: 'string', 'x-mcp-header': 'Message' } };
  server.registerTool('echo', { inputSchema: fromJsonSchema({ type: 'object', properties }) },
    ({ message }) => ({ content: [{ type: 'text', text: `Echo: ${message}` }] }));
  return server;
}

const options = { legacy: 'reject' };
if (process.argv[2] === 'stdio') serveStdio(factory, options);
else require('node:http').createServer(toNodeHandler(createMcpHandler(factory, options))).listen();
