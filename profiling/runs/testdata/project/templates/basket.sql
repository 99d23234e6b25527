SELECT id AS xxid, item AS p FROM orders
