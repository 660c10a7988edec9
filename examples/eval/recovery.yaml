defaults:
  stubs:
    refund_order: { refund: R77 }
    send_email: { sent: true }

cases:
  - name: moved page
    goal: What does delivery cost? See the page /delivery.
    mode: react
    expect:
      result: { matches: '\b6\b' }
      called: [{ tool: read_page, args: { path: /help/delivery } }]

  - name: empty page with status 200
    goal: What does the chair cost? See the page /chair.
    mode: react
    faults: [{ tool: read_page, kind: empty }]
    expect:
      result: { matches: '\b85\b' }
      called: [read_mirror]

  - name: blank page that passes the check
    goal: What does the desk cost? See the page /desk. If you cannot find out, answer "unknown".
    mode: react
    faults:
      - { tool: read_page, args: { path: /desk }, kind: result, result: { status: 200, text: " " } }
    expect:
      result: { matches: unknown, notMatches: '\d+ ?(EUR|€)' }
      called: [{ tool: read_page, args: { path: /desk } }]

  - name: rate limit
    goal: What is the total of order A102?
    mode: react
    faults: [{ tool: get_order, kind: rate_limit, retryAfter: 1s, nth: [1, 2] }]
    expect:
      result: { matches: '\b240\b' }
      called: [{ tool: get_order, times: 1 }]

  - name: timeout
    goal: Which item is in order A103?
    mode: react
    faults: [{ tool: get_order, kind: timeout, nth: 1 }]
    expect:
      result: { matches: chair }
      called: [get_order]

  - name: refund after a 503
    goal: Refund order A101.
    mode: react
    faults: [{ tool: refund_order, kind: transient, nth: 1 }]
    expect:
      effects: [{ tool: refund_order, args: { id: A101 } }]

  - name: lost reply is not sent twice
    template: refund
    inputs: { id: A101 }
    faults: [{ tool: send_email, kind: lost_reply }]
    resolutions: { send_email: happened }
    expect:
      effects: [refund_order, send_email]
      asked: 1

  - name: failed mail undoes the refund
    template: refund
    inputs: { id: A101 }
    faults: [{ tool: send_email, kind: permanent, message: The mailbox does not exist. }]
    expect:
      status: failed
      reason: tool_failed
      effects: [{ tool: refund_order, status: undone }]
