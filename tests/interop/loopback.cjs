// For `node --require`: the program's server listens on a free port of loopback, and prints its URL.
const { prototype } = require('node:net').Server;
const { listen } = prototype;
prototype.listen = function () {
  return listen.call(this, 0, '127.0.0.1', () => console.log(`http://127.0.0.1:${this.address().port}/mcp`));
};
