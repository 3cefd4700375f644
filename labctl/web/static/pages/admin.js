import { BASE, call, get, post } from "../api.js";
import { badge, button, card, field, fill, h, heading, input, select, table } from "../dom.js";
import { when } from "../format.js";

const FILES_LISTED = 200;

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
  const files = h("div.stack", h("p.soft", "A check reads every image, sweep, scene, model and log. A backup makes the same check."));
  async function checkFiles() {
    fill(files, h("p.soft", "Checking…"));
    try {
      const { files: count, damaged } = await get("/backup/check");
      const rows = damaged.slice(0, FILES_LISTED).map((file) => [file.used_as.join("; "), file.problem, h("code", file.file)]);
      fill(files, damaged.length
        ? [h("p.notice.bad", `Lost or damaged: ${damaged.length} of ${count} stored files. A backup holds the rest.`), table(["Used as", "Problem", "File"], rows)]
        : h("p.notice.good", `All ${count} stored files are whole.`),
      damaged.length > FILES_LISTED && h("p.soft", `These are the first ${FILES_LISTED}; labctl check lists them all.`));
    } catch (error) {
      fill(files, h("p.notice.bad", error.message));
    }
  }
  // A page cannot read the headers of a download, so it asks for the damaged files separately.
  const download = h("a.button", { href: `${BASE}/backup`, download: "labctl-backup.tar", onclick: () => void checkFiles() }, "Download a backup");
  await load();
  return {
    element: [
      heading(h("h1", "Admin"), h("a.button", { href: "docs", target: "_blank" }, "API reference"), download),
      card(heading(h("h2", "Stored files"), button("Check now", checkFiles)), files),
      card("Tokens", h("div.fields", field("Name", name, ".wide"), field("Role", role), button("Create a token", issue, ".primary")), issued, tokens),
      card("Audit log", audit),
    ],
  };
}
