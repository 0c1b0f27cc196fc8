version: 2
models:
  - name: orders
    description: Every order's latest state
    columns:
      - name: id
        description: The order's number
  - name: orders_by_state
    description: How many there are
