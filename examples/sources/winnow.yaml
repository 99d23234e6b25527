timezone: Europe/London

tables:
  product:
    proto: product.proto
    message: shop.Product
    id: id
    families:
      text: [name, description]
      base: [price, tags, listed]
      stock: [in_stock]
      quality: [rating, sold_30d]
    required: [text, base]
    sources:
      catalogue:
        families: [text, base]
        owns_row: true # a DELETE here takes the product out of search
        columns: {product_id: id, title: name}
        mysql: {address: 127.0.0.1:3306, table: shop.products, user: winnow, password_env: MYSQL_PASSWORD}
      inventory:
        families: [stock]
        kafka: {brokers: [127.0.0.1:9092], topic: stock}
      warehouse:
        families: [quality]
        hive: {path: warehouse/quality, names: [id, rating, sold_30d], every: 5s}
    publish:
      changes:
        kafka: {brokers: [127.0.0.1:9092], topic: product-changes}

indexes:
  products:
    table: product
    fields:
      name: {type: text, analyzer: english, boost: 3}
      description: {type: text, analyzer: english}
      tags: {type: keyword}
      price: {type: float}
      in_stock: {type: int}
      rating: {type: float}
