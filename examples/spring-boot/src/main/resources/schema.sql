CREATE TABLE IF NOT EXISTS reservations (order_number VARCHAR(100) PRIMARY KEY, warehouse VARCHAR(100));
