{% snapshot by_time %}
{{ config(target_schema='shop', unique_key='id', strategy='timestamp', updated_at='changed') }}
select * from shop.arrivals
{% endsnapshot %}

{% snapshot by_values %}
{{ config(target_schema='shop', unique_key='id', strategy='check', check_cols=['state'], hard_deletes='invalidate') }}
select id, state from shop.arrivals
{% endsnapshot %}
