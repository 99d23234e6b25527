-- @per_entity
SELECT customer AS xxid, sum(amount) AS p FROM orders GROUP BY customer HAVING sum(amount) >= ${minimum}
