-- @per_entity
SELECT customer AS xxid, dt AS "time" FROM orders WHERE amount >= ${minimum}
