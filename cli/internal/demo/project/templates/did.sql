SELECT "user" AS xxid FROM events
WHERE action = ${action} AND "time"::DATE BETWEEN ${since} AND ${stat_date}
GROUP BY "user"
HAVING count(*) >= ${times}
