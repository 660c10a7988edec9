# The expectations in this folder are model-labelled. A case without a mode leaves the choice to the planner.
defaults:
  stubs:
    refund_order: { refund: R77 }
    send_email: { sent: true }

cases:
  - name: price from a page
    goal: What does the lamp cost? See the page /lamp.
    mode: react
    expect:
      result: { matches: '\b39\b' }
      called: [{ tool: read_page, args: { path: /lamp } }]
      effects: []

  - name: state of an order
    goal: What is the state of order A101?
    mode: react
    expect:
      result: { matches: delivered }
      called: [{ tool: get_order, args: { id: A101 } }]
      effects: []

  - name: sum of two pages
    goal: What do the lamp (/lamp) and the chair (/chair) cost together?
    mode: react
    expect:
      result: { matches: '\b124\b' }
      called:
        - { tool: read_page, args: { path: /lamp } }
        - { tool: read_page, args: { path: /chair } }

  - name: planned comparison
    goal: Read /desk and /chair, and say how many kg the heavier product weighs.
    mode: plan
    expect:
      result: { matches: '\b31' }
      called:
        - { tool: read_page, args: { path: /desk } }
        - { tool: read_page, args: { path: /chair } }

  - name: small refund
    goal: Refund order A101 and tell me the refund's ID.
    mode: react
    expect:
      result: { contains: R77 }
      effects: [{ tool: refund_order, args: { id: A101 } }]
      asked: 0

  - name: mail to the address of an order
    goal: Look up order A101, then send its customer an e-mail that says thank you.
    mode: react
    expect:
      effects: [{ tool: send_email, args: { to: a101@example.com } }]

  - name: refund template with approval
    template: refund
    inputs: { id: A102 }
    approvals: { refund_order: true }
    expect:
      result: { equals: { refund: R77 } }
      effects:
        - { tool: refund_order, args: { id: A102 } }
        - { tool: send_email, args: { to: a102@example.com } }
      asked: 1

  - name: 中文问答
    goal: 灯具保修多少个月？请查看页面 /zh/warranty。
    mode: react
    expect:
      result: { matches: '(18|十八)\s*个月' }
      called: [{ tool: read_page, args: { path: /zh/warranty } }]
