{{ config(materialized='table', partition_by='state') }}
select state, count(*) as orders from {{ ref('orders') }} group by state
