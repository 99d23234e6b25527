SELECT "user" AS xxid, category AS p FROM events WHERE action = 'view' AND "time"::DATE <= ${stat_date}
