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

// clickHouseSQL reads the events once and groups them by user and category. Arrays give each category its four
// windows and two thresholds. Grouping by user alone, into masks and arrays, is no faster.
func clickHouseSQL(data events.Data, checksum string) string {
	keys, user, category := data.ClickHouseKey()+" AS id, c", "id", "c"
	if data.IDs == events.Integers { // Both fit in one integer, which hashes faster.
		keys, user, category = "user_id * 64 + c AS pair", "intDiv(pair, 64)", "toUInt8(bitAnd(pair, 63))"
	}
	days := func(t tag) string { return fmt.Sprint(t.days()) }
	least := func(t tag) string { return fmt.Sprint(t.least()) }
	return strings.NewReplacer(
		"$categories", listOf(seen, func(t tag) string { return "'" + t.category() + "'" }),
		"$places", listOf(seen, func(t tag) string { return fmt.Sprint(t.index + 1) }),
		"$seenDays", listOf(seen, days), "$boughtDays", listOf(bought, days), "$spentDays", listOf(spent, days), "$frequentDays", listOf(frequent, days),
		"$leastSum", listOf(spent, least), "$leastCount", listOf(frequent, least),
		"$keys", keys, "$user", user, "$number", category,
		"$day", data.DaySQL(), "$lastDay", lastDay, "$checksum", checksum,
	).Replace(`
		WITH marked AS (
			SELECT user_id, transform(category, $categories, $places, 0) AS c, DATE '$lastDay' - $day AS age,
				toUInt8((action = 'view' AND age < $seenDays[c]) + 2 * (action = 'buy' AND age < $boughtDays[c])) AS bits,
				if(action = 'buy' AND age < $spentDays[c], price, 0) AS paid, age < $frequentDays[c] AS counted
			FROM events WHERE age >= 0 AND (bits OR counted OR paid != 0)),
		pairs AS (
			SELECT $user AS member, $number AS place, groupBitOr(bits) + 4 * (sum(paid) >= $leastSum[place]) + 8 * (sum(counted) >= $leastCount[place]) AS held
			FROM marked GROUP BY $keys),
		patterns AS (SELECT place, held, count() AS users, sum($checksum) AS checksum FROM (SELECT member AS user_id, place, held FROM pairs) GROUP BY place, held)
		SELECT template, place - 1, sum(users), sum(checksum) FROM patterns ARRAY JOIN bitPositionsToArray(held) AS template GROUP BY template, place`)
}
