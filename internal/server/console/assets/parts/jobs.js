import { call } from "../lib/api.js";
import { fill, h, refill } from "../lib/dom.js";
import { bytes, number } from "../lib/format.js";
import { onProject, poll, project } from "../lib/project.js";
import { action, ifWriter, notice, toast } from "../lib/ui.js";

function drawTask({ name, done, total, unit }) {
  const amount = unit === "bytes" ? bytes : number;
  const text = `${amount(done)}${total ? ` of ${amount(total)}` : ""}${unit === "bytes" ? "" : ` ${unit}`}`;
  const meter = h("progress", { "aria-label": name, max: total || null, value: total && done ? done : null });
  return h("div.task", h("div.row.apart", h("span", name), h("span.hint", done > 0 && text)), meter);
}

/** Makes a region that shows the running jobs of a subject, or of all, with their progress. */
export function runningJobs(page, subject) {
  const element = h("div.stack");
  const shown = new Map(); // A job keeps its elements, so that a click on Cancel is not lost to a redraw.
  function jobView({ id, title }) {
    const errors = h("div");
    const tasks = h("div.stack");
    const cancel = action("button", "Cancel", errors, () => call("cancel", id).then(poll));
    return { tasks, element: h("div.job.stack", h("div.row.apart", h("b", title), ifWriter(cancel)), tasks, errors) };
  }
  function draw() {
    const jobs = project.jobs.filter((job) => !subject || job.subject === subject);
    for (const job of jobs) {
      if (!shown.has(job.id)) shown.set(job.id, jobView(job));
      const open = (job.tasks ?? []).filter((task) => !task.finished);
      fill(
        shown.get(job.id).tasks,
        (open.length ? open : [{ name: job.tasks ? "Finishing" : "Planning", done: 0 }]).map(drawTask),
      );
    }
    const elements = jobs.map((job) => shown.get(job.id).element);
    if (elements.length !== element.children.length || elements.some((child, i) => child !== element.children[i]))
      refill(element, elements);
  }
  onProject("poll", draw, page.signal);
  draw();
  return element;
}

/** Starts a job, and returns its id once the pages know of it. */
export async function startJob(name, request) {
  const id = await call(name, request);
  await poll();
  return id;
}

/** Waits for a job to end, and shows its failure in `errors`. */
export async function followJob(page, id, errors) {
  fill(errors);
  const isRunning = () => project.jobs.some((job) => job.id === id);
  if (isRunning()) await new Promise((resolve) => onProject("job", () => isRunning() || resolve(), page.signal));
  const job = (await call("jobs")).find((candidate) => candidate.id === id);
  if (job.status === "failed") fill(errors, notice("error", job.error));
  else toast(`${job.title} ${job.status === "cancelled" ? "was cancelled" : "is done"}.`);
}
