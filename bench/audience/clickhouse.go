package main

import (
	"fmt"
	"strings"

	"github.com/winnow-project/winnow/bench/internal/events"
)

// listOf returns an array with an item for each of a template's tags.
func listOf(template int, item func(tag) string) string {
	items := make([]string, tagsPerTemplate)
	for i := range items {
		items[i] = item(tag{template, i})
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func clickHouseSQL(data events.Data, checksum string) string {
	days := func(t tag) string { return fmt.Sprint(t.days()) }
	least := func(t tag) string { return fmt.Sprint(t.least()) }
	return strings.NewReplacer(
		"$categories", listOf(seen, func(t tag) string { return "'" + t.category() + "'" }),
		"$numbers", listOf(seen, func(t tag) string { return fmt.Sprint(t.index + 1) }),
		"$seenDays", listOf(seen, days), "$boughtDays", listOf(bought, days), "$spentDays", listOf(spent, days), "$frequentDays", listOf(frequent, days),
		"$leastSum", listOf(spent, least), "$leastCount", listOf(frequent, least),
		"$day", data.DaySQL(), "$lastDay", lastDay, "$checksum", checksum,
	).Replace(`
		WITH marked AS (
			SELECT user_id, transform(category, $categories, $numbers, 0) AS c, DATE '$lastDay' - $day AS age,
				toUInt8((action = 'view' AND age < $seenDays[c]) + 2 * (action = 'buy' AND age < $boughtDays[c])) AS bits,
				if(action = 'buy' AND age < $spentDays[c], price, 0) AS paid, age < $frequentDays[c] AS counted
			FROM events WHERE age >= 0 AND (bits OR counted OR paid != 0)),
		pairs AS (
			SELECT user_id, c, groupBitOr(bits) + 4 * (sum(paid) >= $leastSum[c]) + 8 * (sum(counted) >= $leastCount[c]) AS held
			FROM marked GROUP BY user_id, c),
		patterns AS (SELECT c, held, count() AS users, sum($checksum) AS checksum FROM pairs GROUP BY c, held)
		SELECT template, c - 1, sum(users), sum(checksum) FROM patterns ARRAY JOIN bitPositionsToArray(held) AS template GROUP BY template, c`)
}
