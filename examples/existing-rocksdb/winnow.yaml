tables:
  product:
    proto: product.proto
    message: shop.Product
    id: id
    # The database holds "product:42" => {"name": ...} in its column family "catalog".
    layout:
      column_family: catalog
      prefix: "product:"
      id: decimal
      value: json

indexes:
  products:
    table: product
    where: stock > 0
    fields:
      name: {type: text, analyzer: english, boost: 2}
      description: {type: text, analyzer: english}
      category: {type: keyword}
      price: {type: float}
