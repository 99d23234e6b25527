# A fixture for a new format: set runs.path, then `winnow audience run --date 2024-03-10`.
sources:
  users: {path: users.csv}
  orders: {path: orders.csv}
entities:
  user: {universe: SELECT id AS xxid FROM users}
tags:
  country: {template: country, group: true}
  basket: {template: basket}
audiences:
  buyers: basket
runs: {path: ../format1, partitions: 2}
