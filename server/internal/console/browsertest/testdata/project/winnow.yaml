# The tests generate orders.csv and products.jsonl.
timezone: Europe/London

sources:
  orders:
    path: orders.csv
    date: InvoiceDate # a run fails if the data stops before its day
    columns: {CustomerID: text}

entities:
  user:
    universe: SELECT CustomerID AS xxid FROM orders WHERE InvoiceDate::DATE <= ${stat_date}

tags:
  country: {template: country, group: true}
  recent: {template: since, params: {start: stat_date - 30d}}

audiences:
  lapsed: country - recent

funnels:
  again:
    window: 30d
    steps:
      - {name: first, template: purchases} # any order
      - {name: second, template: purchases}

retention:
  monthly:
    period: month
    start: {template: purchases}
    return: {template: purchases}

deliveries:
  mailer: {audience: lapsed, folder: outbox}

tables:
  product: {proto: product.proto, message: shop.Product, id: id}

indexes:
  products:
    table: product
    fields:
      title: {type: text}
      brand: {type: keyword}
      stock: {type: int}
