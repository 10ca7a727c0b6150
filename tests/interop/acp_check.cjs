// Checks what an agent sent against the definitions of the official ACP schema, whose root alone
// accepts malformed updates. Stdin: {methods, heard}, where methods[id] is what the client asked.
const Ajv = require('ajv/dist/2020.js');
const schema = require('./node_modules/@agentclientprotocol/sdk/schema/v1/schema.json');
const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(schema, 'acp');
const { methods, heard } = JSON.parse(require('fs').readFileSync(0, 'utf8'));

const definition = (method, isResponse) => Object.keys(schema.$defs).find((name) =>
  schema.$defs[name]['x-method'] === method && name.endsWith('Response') === isResponse);

for (const { id, method, params, result, error } of heard) {
  if (method?.startsWith('_')) continue;
  const name = error ? 'Error' : definition(method ?? methods[id], !method);
  const value = error ?? params ?? result;
  if (!ajv.validate(`acp#/$defs/${name}`, value)) throw new Error(`${name}: ${JSON.stringify(value)}: ${ajv.errorsText()}`);
  console.log(params?.update?.sessionUpdate ?? name);
}
