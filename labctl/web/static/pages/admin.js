import { BASE, call, get, post } from "../api.js";
import { badge, button, card, field, fill, h, heading, input, select, table } from "../dom.js";
import { when } from "../format.js";

export async function adminPage() {
  const [tokens, audit, issued] = [h("div"), h("div"), h("p.notice.good", { hidden: true })];
  const [name, role] = [input(), select([["viewer"], ["operator"], ["admin"]])];
  let limit = 100;
  async function load() {
    const revoke = (token) => confirm(`Revoke ${token.name}, and disable its schedules?`) && call("DELETE", `/tokens/${encodeURIComponent(token.name)}`).then(load);
    const named = (await get("/tokens")).map((token) => [
      token.name, token.role, when(token.created_at),
      h("div.row", token.revoked_at ? badge("revoked") : button("Revoke", () => revoke(token), ".small")),
    ]);
    fill(tokens, table(["Name", "Role", "Created", ""], named, "There are no named tokens yet."));
    const entries = (await get(`/audit?limit=${limit}`)).map((entry) => [when(entry.at), entry.who, entry.address, entry.action, entry.result]);
    fill(audit, table(["When", "Who", "From", "Action", "Result"], entries, "Nothing has been done yet."),
      entries.length === limit && limit < 10000 && button("Show older", () => ((limit *= 10), load())));
  }
  async function issue() {
    const made = await post("/tokens", { name: name.value.trim(), role: role.value });
    fill(issued, h("span", `Copy ${made.name}'s token now, since it is not shown again: `, h("code", made.token))).hidden = false;
    await load();
  }
  await load();
  return {
    element: [
      heading(h("h1", "Admin"), h("a.button", { href: "docs", target: "_blank" }, "API reference"), h("a.button", { href: `${BASE}/backup` }, "Download a backup")),
      card("Tokens", h("div.fields", field("Name", name, ".wide"), field("Role", role), button("Create a token", issue, ".primary")), issued, tokens),
      card("Audit log", audit),
    ],
  };
}
