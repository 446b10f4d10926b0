// One run in full, with its transcript if the relay's process has that.

import { h } from "./dom.js";
import { clock, count, lasted, money, runCost, tokens } from "./format.js";
import { button } from "./forms.js";
import { lookUp } from "./lookups.js";
import { href, ticketHref } from "./route.js";
import { badge, empty, facts, panel, prose } from "./widgets.js";

/** @param {Chain} chain */
const chainOf = (chain) => h("span.meta", {},
  h("code", {}, chain.id), `${count(chain.runs, "run")}, ${chain.cost_usd > 0 ? money(chain.cost_usd) : "no known cost"}`,
  chain.held && [badge("warning", "held"), button("Let it go on", "continueChain", { chain: chain.id })]);

/** @param {RunPage} run */
function subject(run) {
  if (run.project && run.ticket) return h("a", { href: ticketHref(run.project, run.ticket) }, `${run.project} #${run.ticket}`);
  return run.conversation_id && h("a", { href: href("conversations", { conversation: run.conversation_id }) }, "One conversation");
}

/**
 * @param {RunPage} run
 * @param {Story} story
 * @param {number} now
 */
function transcript(run, story, now) {
  if (story.problem) return empty("No transcript", story.problem);
  if (!story.hosted) return empty("It is on the agent's machine", "This page shows transcripts only for listeners in the relay's own process. The relay stores none.");
  return h("div.scroll.story", { "data-key": run.id, tabindex: 0, role: "log", "aria-label": "Transcript" },
    h("ol", {}, story.lines?.map((line, i) => h(`li.${line.tone}`, { "data-key": i },
      h("time", {}, clock(line.at, now)), h("span.label", {}, line.label), h("code.words", {}, line.text)))));
}

/**
 * @param {RunPage} run
 * @param {Story | undefined} story
 */
const moreOf = (run, story) => story?.command ? h("pre", {}, story.command) : [
  h("pre", {}, `agentchat --as ${run.agent} runs show ${run.id.slice(0, 8)}`),
  h("small", {}, `On ${run.machine ?? "its machine"}. For a home of its own, give --home in place of --as.`),
];

/** @param {Scene} scene */
export function runPage({ overview: { run }, now }) {
  if (!run) return panel("Run", null, empty("No such run", "The relay keeps each agent's latest 1,000 runs, for 7 days."));
  const ran = run.state !== "held" && run.state !== "nothing_owed";
  /** @type {Story | undefined} */
  const story = ran ? lookUp("story", `runs/${run.agent}/${run.id}/story`, (last) => last.ended ? Infinity : last.lines ? 500 : 5000) : undefined;
  return [
    panel(`${ran ? "Run" : "Wake"} of @${run.agent}`, [
      run.state === "running" && button("Cancel run", "cancelRun", { agent: run.agent, run: run.id }),
      h("a", { href: href("runs", { agent: run.agent }) }, "All its runs"),
    ], facts([
      ["Outcome", badge(run.tone, run.outcome)],
      ["Cause", run.detail ? prose(run.detail) : run.state === "lost" && "Its listener went away without saying how it ended."],
      ["Id", h("code", {}, run.id)],
      ["Started", `${clock(run.started_at, now)}, woken by ${run.woken_by}`],
      ["Took", lasted(run, now)],
      ["For", subject(run)],
      ["Chain", run.chain && chainOf(run.chain)],
      ["Cost", [runCost(run), tokens(run)].filter(Boolean).join(" · ")],
      ["More", ran && moreOf(run, story)],
    ])),
    story && panel("Transcript", story.lines && !story.ended && h("span.state.working", {}, "following"), transcript(run, story, now)),
  ];
}
