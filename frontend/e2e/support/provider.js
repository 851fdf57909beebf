// A real OpenID provider on loopback, for the browser's tests and the service's. It takes the address to send people
// back to, prints its issuer, and ends with its standard input. Its form believes whatever is typed into it.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const FORM = `<!doctype html><html lang="en"><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><label>Work address <input name="email"></label><button>Continue</button></form>`;

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const people = new Map();
const hour = 3600;
const provider = new Provider(issuer, {
  clients: [{ client_id: "trustbench", client_secret: "test secret", redirect_uris: [process.argv[2]] }],
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  cookies: { keys: [randomUUID()] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, accountId) => ({ accountId, claims: () => people.get(accountId) }),
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  pkce: { required: () => true },
  renderError: (context, error) => {
    context.body = error;
  },
  ttl: { AccessToken: hour, AuthorizationCode: hour, Grant: hour, IdToken: hour, Interaction: hour, Session: hour },
});

/** A test may also post `sub`, `name`, and `verified` as `no` or `unsaid`. */
async function interact(request, response) {
  if (request.method === "GET") return response.setHeader("Content-Type", "text/html").end(FORM);
  const { email, sub = email, name, verified = "yes" } = Object.fromEntries(new URLSearchParams(await text(request)));
  people.set(sub, { sub, email, name, email_verified: { yes: true, no: false }[verified] });
  const grant = new provider.Grant({ accountId: sub, clientId: "trustbench" });
  grant.addOIDCScope("openid email profile");
  const result = { login: { accountId: sub }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
server.on("request", (request, response) =>
  (request.url.startsWith("/interaction/") ? interact : serve)(request, response),
);
console.log(issuer);
process.stdin.on("end", () => process.exit()).resume();
