tables:
  product:
    proto: product.proto
    message: shop.Product
    id: id

indexes:
  products:
    table: product
    steps: [barcodes]
    fields:
      title: {type: text, analyzer: english}
      maker: {type: keyword}
