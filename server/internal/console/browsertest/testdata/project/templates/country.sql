SELECT CustomerID AS xxid, Country AS p FROM orders WHERE InvoiceDate::DATE <= ${stat_date}
