# refund.yaml
steps:
  - id: order
    tool: get_order
    args: { orderId: "{{inputs.order}}" }
  - id: refund
    tool: refund_order
    args: { orderId: "{{inputs.order}}", amount: "{{steps.order.total}}" }
