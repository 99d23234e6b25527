package main

// question is a funnel or a retention table of the project, with SQL for the same counts.
// The SQL leaves out the times to convert, which Winnow always computes.
type question struct {
	command string
	forms   []form // the likely fastest first, so that the others can be stopped early
}

type form struct{ name, sql string }

// The packed form needs integer ids below 2^37, and the generated ids grow with the events.
const (
	packed           = "packed"
	mostPackedEvents = 50_000_000
)

// prelude gives times as integers, whose arithmetic is cheaper than that of intervals.
const prelude = `
CREATE MACRO week() AS 604800000000;
CREATE VIEW events AS SELECT user_id AS u, epoch_us(ts) AS t, action FROM 'events.parquet';
CREATE VIEW views AS SELECT u, t FROM events WHERE action = 'view';
CREATE VIEW carts AS SELECT u, t FROM events WHERE action = 'cart';
CREATE VIEW buys AS SELECT u, t FROM events WHERE action = 'buy';
CREATE MACRO step(action) AS CASE action WHEN 'view' THEN 0 WHEN 'cart' THEN 1 ELSE 2 END;
CREATE MACRO week_of(t) AS CAST((t - epoch_us(TIMESTAMP '2024-01-01')) // week() AS INTEGER);
`

var questions = map[string]question{
	"any": {"funnel", []form{
		// A cart does best with the last view before it. Of the views, only each user's first goes on to the second window.
		// One integer holds the id, the second and the step, which works only for ids and times as short as these.
		{packed, `
			WITH keyed AS (SELECT u * (1 << 26) + (t // 1000000 - 1704067200) * 4 + step(action) AS k FROM events),
			viewed AS (SELECT k, last_value(if(k & 3 = 0, k, NULL) IGNORE NULLS) OVER (ORDER BY k ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS start
				FROM keyed QUALIFY if(k & 3 = 0, start >> 26 IS DISTINCT FROM k >> 26, (k >> 2) - (start >> 2) <= 604800)),
			carted AS (SELECT k, last_value(if(k & 3 = 1, start, NULL) IGNORE NULLS) OVER (ORDER BY k ROWS UNBOUNDED PRECEDING) AS start FROM viewed),
			users AS (SELECT bool_or(k & 3 = 1) AS carted, bool_or(k & 3 = 2 AND (k >> 2) - (start >> 2) <= 604800) AS bought FROM carted GROUP BY k >> 26)
			SELECT [count(*), count(*) FILTER (carted), count(*) FILTER (bought)] FROM users`},
		// The same for any ids and times.
		{"windows", `
			WITH keyed AS (SELECT u, t * 4 + step(action) AS k FROM events),
			viewed AS (SELECT u, k, last_value(if(k & 3 = 0, k, NULL) IGNORE NULLS) OVER (PARTITION BY u ORDER BY k ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS start
				FROM keyed QUALIFY if(k & 3 = 0, start IS NULL, (k >> 2) - (start >> 2) <= week())),
			carted AS (SELECT u, k, last_value(if(k & 3 = 1, start, NULL) IGNORE NULLS) OVER (PARTITION BY u ORDER BY k ROWS UNBOUNDED PRECEDING) AS start FROM viewed),
			users AS (SELECT bool_or(k & 3 = 1) AS carted, bool_or(k & 3 = 2 AND (k >> 2) - (start >> 2) <= week()) AS bought FROM carted GROUP BY u)
			SELECT [count(*), count(*) FILTER (carted), count(*) FILTER (bought)] FROM users`},
		{"join", `
			WITH started AS MATERIALIZED (
				SELECT c.u, c.t, max(v.t) AS start FROM views v JOIN carts c ON v.u = c.u AND v.t <= c.t AND v.t >= c.t - week() GROUP BY ALL)
			SELECT [(SELECT count(DISTINCT u) FROM views), (SELECT count(DISTINCT u) FROM started),
				(SELECT count(DISTINCT u) FROM buys b SEMI JOIN started s ON b.u = s.u AND b.t >= s.t AND b.t <= s.start + week())]`},
		{"exists", `
			WITH pairs AS (SELECT c.u, c.t, min(b.t) - week() AS earliest FROM carts c JOIN buys b ON b.u = c.u AND b.t >= c.t AND b.t <= c.t + week() GROUP BY ALL)
			SELECT [(SELECT count(DISTINCT u) FROM views),
				(SELECT count(DISTINCT u) FROM carts c SEMI JOIN views v ON v.u = c.u AND v.t <= c.t AND v.t >= c.t - week()),
				(SELECT count(DISTINCT u) FROM pairs p SEMI JOIN views v ON v.u = p.u AND v.t <= p.t AND v.t >= p.earliest)]`},
		// The week as a second key keeps the busiest users' pairs few: a view that fits is in the cart's week or the one before.
		{"buckets", `
			WITH doubled AS (SELECT u, t, unnest([t // week(), t // week() - 1]) AS w FROM carts),
			started AS MATERIALIZED (
				SELECT c.u, c.t, max(v.t) AS start FROM views v JOIN doubled c ON v.u = c.u AND v.t // week() = c.w AND v.t <= c.t AND v.t >= c.t - week() GROUP BY ALL)
			SELECT [(SELECT count(DISTINCT u) FROM views), (SELECT count(DISTINCT u) FROM started),
				(SELECT count(DISTINCT u) FROM buys b SEMI JOIN started s ON b.u = s.u AND b.t >= s.t AND b.t <= s.start + week())]`},
		{"asof", `
			WITH started AS MATERIALIZED (
				SELECT c.u, c.t, v.t AS start FROM carts c ASOF JOIN views v ON c.u = v.u AND c.t >= v.t WHERE c.t - v.t <= week())
			SELECT [(SELECT count(DISTINCT u) FROM views), (SELECT count(DISTINCT u) FROM started),
				(SELECT count(DISTINCT b.u) FROM buys b ASOF JOIN started s ON b.u = s.u AND b.t >= s.t WHERE b.t - s.start <= week())]`},
		{"lists", `
			WITH users AS (
				SELECT list(t) FILTER (action = 'view') AS vs, list(t) FILTER (action = 'cart') AS cs, list(t) FILTER (action = 'buy') AS bs FROM events GROUP BY u),
			started AS (SELECT bs, list_filter([{t: c, start: list_max(list_filter(vs, lambda v: v <= c))} FOR c IN cs], lambda s: s.t - s.start <= week()) AS ss
				FROM users WHERE vs IS NOT NULL)
			SELECT [count(*), count(*) FILTER (len(ss) > 0),
				count(*) FILTER (list_bool_or([list_bool_or([b BETWEEN s.t AND s.start + week() FOR b IN bs]) FOR s IN ss]))] FROM started`},
	}},
	"first": {"funnel", []form{
		{"join", `
			WITH one AS MATERIALIZED (SELECT u, min(t) AS start FROM views GROUP BY u),
			two AS MATERIALIZED (SELECT u, start, min(t) AS cart FROM carts JOIN one USING (u) WHERE t BETWEEN start AND start + week() GROUP BY ALL)
			SELECT [(SELECT count(*) FROM one), (SELECT count(*) FROM two),
				(SELECT count(DISTINCT u) FROM buys JOIN two USING (u) WHERE t BETWEEN cart AND start + week())]`},
		{"lists", `
			WITH users AS (
				SELECT min(t) FILTER (action = 'view') AS start, list(t) FILTER (action = 'cart') AS cs, list(t) FILTER (action = 'buy') AS bs FROM events GROUP BY u),
			two AS (SELECT start, bs, list_min(list_filter(cs, lambda c: c BETWEEN start AND start + week())) AS cart FROM users)
			SELECT [count(start), count(cart), count(*) FILTER (list_bool_or([b BETWEEN cart AND start + week() FOR b IN bs]))] FROM two`},
	}},
	"weekly": {"retention", []form{
		// A user's weeks are the bits of one integer, which works for up to 63 of them.
		{"bits", `
			WITH users AS (SELECT bit_or(1::BIGINT << week_of(t)) AS weeks FROM events GROUP BY u),
			patterns AS (SELECT weeks, bit_count((weeks & -weeks) - 1) AS cohort, count(*) AS n FROM users GROUP BY weeks),
			cells AS (SELECT cohort, w, CAST(sum(n) AS BIGINT) AS n FROM patterns, range(63) AS r(w) WHERE (weeks >> w) & 1 = 1 GROUP BY ALL)
			SELECT list(n ORDER BY cohort, w) FROM cells`},
		{"join", `
			WITH active AS MATERIALIZED (SELECT DISTINCT u, week_of(t) AS w FROM events),
			cohorts AS (SELECT u, min(w) AS cohort FROM active GROUP BY u),
			cells AS (SELECT cohort, w, count(*) AS n FROM active JOIN cohorts USING (u) GROUP BY ALL)
			SELECT list(n ORDER BY cohort, w) FROM cells`},
	}},
}
