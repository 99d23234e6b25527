SELECT CustomerID AS xxid, InvoiceDate AS "time" FROM orders
