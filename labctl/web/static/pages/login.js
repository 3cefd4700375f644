import { post } from "../api.js";
import { field, fill, h, input } from "../dom.js";

export const brand = () => h("span.brand", h("img", { src: "static/icon.svg", alt: "" }), "labctl");

export function loginPage(done) {
  const token = input("", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const problem = h("p.notice.bad", { hidden: true, role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    post("/session", { token: token.value }).then(done, (error) => (fill(problem, error.message).hidden = false));
  };
  return h("div.login", h("form.card.stack", { onsubmit },
    brand(),
    h("p.soft", "Radar interference test bench"),
    field("Token", token),
    problem,
    h("button.primary", "Log in"),
    h("p.soft", "Ask an admin for a token, or run ", h("code", "labctl token"), " on the bench's computer."),
  ));
}
