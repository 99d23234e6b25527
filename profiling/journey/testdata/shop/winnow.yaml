funnels:
  checkout:
    window: 1d
    steps:
      - {name: view, template: did, params: {action: view}}
      - {name: again, template: did, params: {action: view}}
      - {name: buy, template: did, params: {action: buy}}
