SELECT CustomerID AS xxid FROM orders WHERE InvoiceDate::DATE BETWEEN ${start} AND ${stat_date}
