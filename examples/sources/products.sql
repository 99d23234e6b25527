SET NAMES utf8mb4;

CREATE TABLE shop.products (
  product_id BIGINT UNSIGNED PRIMARY KEY,
  title VARCHAR(200) NOT NULL,
  description TEXT,
  price DECIMAL(10, 2) NOT NULL,
  tags JSON,
  listed DATETIME NOT NULL
) CHARACTER SET utf8mb4;

INSERT INTO shop.products VALUES
  (1, 'Copper kettle', 'Boils two litres on any hob', 49.90, '["kitchen", "copper"]', '2024-03-01 09:00:00'),
  (2, 'Electric kettle', 'Keeps tea water at 80 °C', 29.50, '["kitchen", "electric"]', '2024-04-12 14:30:00'),
  (3, 'Cast-iron teapot', 'Holds its heat for an hour 🍵', 35.00, '["kitchen", "tea"]', '2024-04-20 11:15:00');
