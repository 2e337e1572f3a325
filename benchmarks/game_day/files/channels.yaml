channels:
  - {name: storefront, url: "json://127.0.0.1:@channels/storefront", teams: [storefront]}
  - {name: payments, url: "json://127.0.0.1:@channels/payments", teams: [payments]}
  - {name: data, url: "json://127.0.0.1:@channels/data", teams: [data]}
  - {name: on-call, url: "json://127.0.0.1:@channels/on-call", people: [erin]}
