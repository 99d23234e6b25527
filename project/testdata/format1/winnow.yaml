timezone: Asia/Shanghai
tables:
  row: {proto: row.proto, message: Row, id: id}
