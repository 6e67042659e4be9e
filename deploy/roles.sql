-- The desk's database and its two roles. Run it once, as a superuser, with OWNER_PASSWORD and DESK_PASSWORD set.
\set ON_ERROR_STOP on
\set owner_password `printenv OWNER_PASSWORD`
\set desk_password `printenv DESK_PASSWORD`

-- Owns the tables. Only `init`, `upgrade` and a restore use it.
CREATE ROLE refund_desk_owner LOGIN PASSWORD :'owner_password';
-- Runs the desk. `upgrade` grants it what it needs, which never includes changing history.
CREATE ROLE refund_desk LOGIN PASSWORD :'desk_password';
-- PostgreSQL would otherwise log a refused row, with the customer's details in it.
ALTER ROLE refund_desk SET log_error_verbosity = terse;
ALTER ROLE refund_desk SET log_min_error_statement = panic;

CREATE DATABASE refund_desk OWNER refund_desk_owner ENCODING 'UTF8' TEMPLATE template0;
\connect refund_desk
-- Needed on PostgreSQL 14, and so already on later ones.
ALTER SCHEMA public OWNER TO pg_database_owner;
