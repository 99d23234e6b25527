SELECT customer AS xxid, country AS p FROM orders WHERE dt = ${stat_date}
