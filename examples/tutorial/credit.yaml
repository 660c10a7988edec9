# credit.yaml
steps:
  - id: credit
    tool: give_credit
    args: { orderId: "{{inputs.order}}", amount: "{{steps.order.total}}" }
