-- What dashboards ask of a star schema. Each {low..high} is drawn anew, so that no statement repeats.

-- name: point
SELECT * FROM sales WHERE sale_id = {0..4999999};

-- name: point_unsorted
SELECT sale_id, sold_on, amount FROM sales WHERE customer_id = {0..299999} ORDER BY sale_id;

-- name: point_text
SELECT customer_id, segment FROM customers WHERE email LIKE 'buyer{10000..99999}%';

-- name: range
SELECT count(*), sum(amount), avg(quantity) FROM sales
WHERE sold_on BETWEEN date_add(DATE '2022-01-01', {0..400}) AND date_add(DATE '2022-01-01', {500..1000});

-- name: range_unsorted
SELECT channel, count(*), max(amount) FROM sales WHERE amount BETWEEN {10..200} AND {250..400} GROUP BY channel;

-- name: by_day
SELECT sold_on, sum(amount) FROM sales
WHERE sold_on >= date_add(DATE '2022-01-01', {600..900}) AND store_id < {100..400} GROUP BY sold_on ORDER BY sold_on;

-- name: by_month
SELECT CAST(date_trunc('MONTH', sold_at) AS DATE) AS month, channel, sum(amount * quantity) FROM sales
WHERE product_id < {5000..19000} GROUP BY 1, 2 ORDER BY 1, 2;

-- name: by_hour
SELECT hour(sold_at) AS hour, count(*) FROM sales
WHERE sold_on >= date_add(DATE '2022-01-01', {700..1000}) AND amount > {1..100} GROUP BY 1 ORDER BY 1;

-- name: latest
SELECT sale_id, amount, note FROM sales WHERE store_id = {0..499} ORDER BY sold_at DESC LIMIT {20..100};

-- name: largest
SELECT sale_id, amount FROM sales WHERE customer_id > {0..100000} ORDER BY amount DESC, sale_id LIMIT 50;

-- name: top_products
SELECT product_id, sum(amount) AS revenue FROM sales WHERE store_id > {0..250}
GROUP BY product_id ORDER BY revenue DESC, product_id LIMIT {10..30};

-- name: top_customers
SELECT email, count(*) AS n, sum(amount) AS revenue FROM sales JOIN customers USING (customer_id)
WHERE sold_on >= date_add(DATE '2022-01-01', {700..1000}) GROUP BY email ORDER BY revenue DESC, email LIMIT 20;

-- name: distinct
SELECT count(DISTINCT customer_id) FROM sales WHERE product_id < {1000..9000};

-- name: distinct_by
SELECT channel, count(DISTINCT customer_id), count(DISTINCT product_id) FROM sales
WHERE sold_on >= date_add(DATE '2022-01-01', {800..1050}) GROUP BY channel;

-- name: star
SELECT region, category, sum(amount) FROM sales JOIN stores USING (store_id) JOIN products USING (product_id)
WHERE sold_on >= date_add(DATE '2022-01-01', {0..700}) GROUP BY region, category;

-- name: star_narrow
SELECT brand, segment, sum(quantity) FROM sales
JOIN stores USING (store_id) JOIN products USING (product_id) JOIN customers USING (customer_id)
WHERE category = 'category {0..23}' AND region = 'region {0..7}' AND age > {20..50} GROUP BY brand, segment;

-- name: rollup
SELECT region, city, channel, count(*), sum(amount) FROM sales JOIN stores USING (store_id)
WHERE product_id > {0..3000} GROUP BY ROLLUP (region, city, channel);

-- name: search
SELECT count(*), sum(amount) FROM sales WHERE note LIKE '%ticket {100..999}%';

-- name: search_titles
SELECT title, count(*) FROM sales JOIN products USING (product_id)
WHERE lower(title) LIKE '%steel%{10..99}%' GROUP BY title;

-- name: pivot
SELECT year(sold_on) AS year, quarter(sold_on) AS quarter,
    sum(CASE WHEN channel = 'web' THEN amount ELSE 0 END), sum(CASE WHEN channel = 'app' THEN amount ELSE 0 END),
    sum(CASE WHEN channel = 'shop' THEN amount ELSE 0 END), count(CASE WHEN discount > {0..29} THEN 1 END)
FROM sales WHERE store_id < {250..499} GROUP BY 1, 2;

-- name: running_total
SELECT sold_on, sum(revenue) OVER (ORDER BY sold_on), revenue - lag(revenue, 7) OVER (ORDER BY sold_on)
FROM (SELECT sold_on, sum(amount) AS revenue FROM sales WHERE product_id < {2000..15000} GROUP BY sold_on);

-- name: best_per_store
SELECT store_id, sale_id, amount FROM (
    SELECT *, row_number() OVER (PARTITION BY store_id ORDER BY amount DESC, sale_id) AS place FROM sales
    WHERE sold_on >= date_add(DATE '2022-01-01', {950..1080})
) WHERE place = 1;
