import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, moment, number } from "../lib/format.js";
import { onProject } from "../lib/project.js";
import { ask, badge, card, checkbox, hint, ifWriter, live, table } from "../lib/ui.js";
import { startJob } from "./jobs.js";

function confirmDelivery({ name, audience, to }) {
  const allow = checkbox("Send it even if it is flagged", { name: "allow-change" });
  return ask({
    title: `Send ${name} now?`,
    content: [h("p.value", "This sends ", h("code", audience), " from the latest run to ", h("code", to), "."), allow],
    confirm: "Send",
    work: () => startJob("deliver", { name, allow_change: allow.control.checked }),
  });
}

function lastReceived({ last, pending, error }) {
  if (error) return h("span.down", error);
  const summary = last ? `${counted(last.members, "id")} for ${last.day}` : h("span.hint", "Nothing yet");
  return [
    h("div.row.tight", summary, pending && badge("a later one is unfinished", "warning")),
    last && h("small", `${number(last.entered)} entered, ${number(last.left)} left · ${moment(last.at)}`),
  ];
}

export function deliveriesCard(page) {
  const list = live(page, async (signal) => {
    const rows = (await call("deliveries", {}, signal)).map((delivery) => [
      h("span.name", delivery.name),
      [
        h("code.clip", delivery.audience),
        h("small", delivery.send === "changes" ? "Who entered and left" : "Everyone"),
      ],
      h("code.clip", { title: delivery.to }, delivery.to),
      lastReceived(delivery),
      ifWriter(
        h(
          "button.link",
          { type: "button", "data-key": delivery.name, onclick: () => confirmDelivery(delivery) },
          "Send now",
        ),
      ),
    ]);
    return table(["Name", "Sends", "To", "Last received", "#"], rows);
  });
  onProject("job", list.refresh, page.signal);
  return card("Deliveries", hint("Destinations are set in winnow.yaml only."), list.start());
}
