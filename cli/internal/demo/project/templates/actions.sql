SELECT "user" AS xxid, "time" FROM events WHERE action = ${action}
