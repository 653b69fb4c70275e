// Lists the traits and trials, each with a link to its page.

import { groupBy, parts, rowsOf, tableOf } from "./data.js";
import { card, chips, make, none, pageLink } from "./dom.js";
import { ratingsOf } from "./page-trait.js";
import { tableView } from "./table-view.js";

export async function contentsPage() {
  const [traits, trials, ratings] = await parts("traits", "trial-list", "ratings");
  const failures = groupBy(
    ratingsOf(rowsOf(ratings)).filter((row) => row.why),
    (row) => row.trial,
  );
  const rows = rowsOf(trials).map((row) => ({
    ...row,
    failed_for: failures
      .get(row.trial)
      ?.map((one) => one.trait)
      .join(", "),
  }));
  const table = tableOf(rows, [...trials.columns.map((column) => column.name), "failed_for"], trials);
  return [
    make("h2", {}, "Traits and trials"),
    card("Traits", chips(rowsOf(traits).map((row) => pageLink("trait", row.trait)))),
    card("Trials", tableView(table, "trials") ?? none("No trials are loaded.")),
  ];
}
