SELECT id AS xxid, country AS p FROM users
