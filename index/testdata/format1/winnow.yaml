timezone: Asia/Shanghai
tables:
  row: {proto: row.proto, message: Row, id: id}
indexes:
  rows:
    table: row
    out: package
    fields:
      title: {type: text, analyzer: english, boost: 2}
      body: {type: text, analyzer: chinese}
      tags: {type: keyword}
      views: {type: int}
      score: {type: float}
      free: {type: bool}
      day: {type: time}
      vector: {type: vector}
