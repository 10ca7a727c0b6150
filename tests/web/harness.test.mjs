// The other tests rest on this: the harness sees what goes wrong in a page.
import { assert, faultOf, newPage, test } from './harness.mjs';

await test(async () => {
  const page = await newPage();
  await page.setContent(`<meta http-equiv="content-security-policy" content="default-src 'none'">`);
  const faultIn = (code) => faultOf(() => page.evaluate(code));

  assert.match(await faultIn(() => void setTimeout(() => null.thrown)), /thrown/);
  assert.match(await faultIn(() => void Promise.reject(new Error('rejected'))), /rejected/);
  assert.match(await faultIn(() => document.body.setAttribute('style', 'color: red')), /Content Security Policy/);
});
