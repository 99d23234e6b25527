# A made-up video site. `winnow demo` generated the files in data/.
timezone: UTC

tables:
  video:
    proto: video.proto
    message: demo.Video
    id: id
    families: # counters change often, so they are stored apart from the text
      text: [title, description, tags]
      base: [category, published, public]
      stat: [views, likes]
    required: [text, base]

indexes:
  videos:
    table: video
    where: public
    fields:
      title: {type: text, analyzer: english, boost: 3}
      description: {type: text, analyzer: english}
      tags: {type: keyword}
      category: {type: keyword}
      published: {type: time}
      views: {type: int}
      like_rate: {type: float, from: "double(likes) / double(views + 1)"}

sources:
  events:
    path: data/events.csv
    date: time # a run fails if the data stops before its day
    columns: {user: text}

entities:
  user:
    universe: SELECT "user" AS xxid FROM events

tags:
  watches: {template: categories, group: true}
  regular: {template: did, params: {action: view, times: 12, since: stat_date - 60d}}
  active_week: {template: did, params: {action: view, times: 1, since: stat_date - 6d}}
  subscriber: {template: did, params: {action: subscribe, times: 1, since: stat_date - 60d}}

audiences:
  winback: (regular | subscriber) - active_week
  upsell: regular & active_week & !subscriber

funnels:
  subscription:
    window: 7d
    steps:
      - {name: view, template: actions, params: {action: view}}
      - {name: like, template: actions, params: {action: like}}
      - {name: subscribe, template: actions, params: {action: subscribe}}

retention:
  weekly:
    period: week
    start: {template: actions, params: {action: view}}
    return: {template: actions, params: {action: view}}
