SELECT id AS xxid, happened AS "time" FROM events WHERE action = ${action}
