SELECT customer AS xxid FROM orders GROUP BY customer ORDER BY sum(amount) DESC, customer LIMIT 100
